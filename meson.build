project(
  'semel',
  'c',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=release', 'b_pie=true'],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSEMEL_VERSION="@0@"'.format(meson.project_version()),
  compiler.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    # Tables leave out the members that are zero.
    '-Wno-missing-field-initializers',
    '-fstack-protector-strong',
  ),
  language: 'c',
)

libraries = [
  dependency('libmicrohttpd', version: '>=0.9.75', include_type: 'system'),
  dependency('jansson', version: '>=2.14', include_type: 'system'),
  dependency('jose', version: '>=11', include_type: 'system'),
  dependency('libcrypto', version: '>=3.0', include_type: 'system'),
  dependency('libssl', version: '>=3.0', include_type: 'system'),
  dependency('libpq', version: '>=14', include_type: 'system'),
  dependency('libcurl', version: '>=7.80', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
  dependency('libbrotlidec', include_type: 'system'),
  dependency('libzstd', include_type: 'system'),
  dependency('libutf8proc', include_type: 'system'),
  dependency('threads'),
  compiler.find_library('csv', has_headers: 'csv.h'),
  compiler.find_library('m'),
]

subdir('sql')
subdir('service')
# glibc's malloc is slow at blocks that another thread frees. The sanitizers bring their own.
allocator = []
if get_option('b_sanitize') == 'none'
  allocator = compiler.find_library('mimalloc', required: false)
endif
semel = executable('semel', 'service/cli/main.c', dependencies: [allocator, core], install: true)
subdir('packaging')
subdir('tests')
