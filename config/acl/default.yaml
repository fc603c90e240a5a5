# The entries that every project starts with. Add your own in .bernstein/acl.yaml, or under `acl:` in the settings.
entries:
  - principal: user:operator
    resource: /fleet
    allow: [read, append, create, update, write, stop, start, control, grant]
