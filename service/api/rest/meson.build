core_sources += files(
  'event_stream.c',
  'handler.c',
  'head.c',
  'request.c',
  'response.c',
  'rest.c',
  'rest_batch.c',
  'routes.c',
  'token_cache.c',
  'waiting.c',
)
