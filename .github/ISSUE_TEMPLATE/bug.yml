name: Bug report
description: Something went wrong, or Hyperagent behaves otherwise than this project assumes.
body:
  - type: textarea
    attributes:
      label: What happened
      description: What you did, what you expected, and the error. Name your client and its version. Leave out cookies and prompts.
    validations:
      required: true
  - type: textarea
    attributes:
      label: Output of hyperagent-svc doctor --live --json
      description: >
        This command bills a few small turns, and says how many first. Its output has the names and types of what
        Hyperagent sent back, and none of your values. With it we can make the test stand-in behave like the real service.
      render: json
