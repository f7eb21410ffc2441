core_sources += files(
  'agent.c',
  'mcp.c',
  'routes.c',
  'tools.c',
)
