core_sources += files(
  'accounts.c',
  'calls.c',
  'carers.c',
  'forms.c',
  'issuer.c',
  'jwt.c',
  'list.c',
  'methods.c',
  'subject.c',
  'terms.c',
  'token.c',
)
