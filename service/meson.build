core_sources = []
subdir('access')
subdir('api')
subdir('base')
subdir('call')
subdir('claims')
subdir('cli')
subdir('files')
subdir('proxy')
subdir('records')
subdir('server')
subdir('store')
subdir('vault')
subdir('workers')

includes = include_directories('.')
core_library = static_library(
  'core',
  core_sources,
  embedded,
  include_directories: includes,
  dependencies: libraries,
)
core = declare_dependency(
  link_with: core_library,
  sources: embedded[1],
  include_directories: includes,
  dependencies: libraries,
)
