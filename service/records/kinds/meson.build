core_sources += files(
  'intake.c',
  'measurement.c',
  'medication.c',
)
