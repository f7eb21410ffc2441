core_sources += files(
  'batch.c',
  'edit.c',
  'naming.c',
  'pipeline.c',
  'provisional.c',
  'queue.c',
  'single.c',
  'submission.c',
  'visible.c',
  'warnings.c',
  'write.c',
)
