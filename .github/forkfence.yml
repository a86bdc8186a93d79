version: 1
# The example is broken on purpose.
ignore: ["examples/**"]
