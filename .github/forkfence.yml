version: 1
# The examples are broken on purpose.
ignore: ["examples/**"]
