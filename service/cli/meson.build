subdir('admin')
subdir('client')
subdir('mcp')
subdir('run')

core_sources += files(
  'completion.c',
  'dev.c',
  'flags.c',
  'help.c',
  'input.c',
  'openapi.c',
  'options.c',
  'output.c',
  'postgres.c',
  'replica.c',
  'serve.c',
  'service.c',
  'table.c',
)
