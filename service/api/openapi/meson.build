core_sources += files(
  'document.c',
  'errors.c',
  'example.c',
  'request.c',
  'responses.c',
  'schema.c',
  'text.c',
)
