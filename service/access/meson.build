core_sources += files(
  'calls.c',
  'forms.c',
  'list.c',
  'methods.c',
  'terms.c',
  'token.c',
)
