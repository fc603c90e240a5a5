# Which agents this project may launch. Deny rules come first, then the first matching allow; the rest is refused.
admission:
  # warn records a refusal and lets the spawn go on. Before changing it to enforce, try a copy of this file
  # on past spawns: bernstein-supervisor admission replay --policy COPY
  mode: warn
  rules:
    # A rule can also constrain roles, models, endpoints, sandboxes and task_types, with globs such as "claude-*".
    - id: approved-agents
      effect: allow
      adapters:
        - $adapters

    # - id: no-unsandboxed-work
    #   effect: deny
    #   sandboxes: [none, worktree]
