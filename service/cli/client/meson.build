core_sources += files(
  'claims.c',
  'claims_view.c',
  'endpoint.c',
  'errand.c',
  'export.c',
  'import.c',
  'import_view.c',
  'insist.c',
  'printable.c',
  'remote.c',
  'route_flags.c',
  'whole_file.c',
)
