core_sources += files(
  'codes.c',
  'csv.c',
  'export.c',
  'fhir.c',
  'local_time.c',
  'methods.c',
  'pressures.c',
  'resources.c',
  'walk.c',
)
