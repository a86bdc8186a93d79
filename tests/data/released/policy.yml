version: 1
allow: [waivers]
claude_code: 2.1.358
require: declared
reviewers: ["*-review"]
workers: [changelog-writer]
ignore: ["templates/**"]
rules:
  no-landing-spot: off
approvers: ["@lead"]
waivers:
  - {rule: posture-removed, subject: ., reason: Moving, until: 2999-1-1}
  - {rule: launch-forkable, reason: A short year, until: 27-03-01}
