core_sources += files(
  'accept.c',
  'disagreements.c',
  'dismiss.c',
  'doubled.c',
  'grouping.c',
  'methods.c',
  'namesakes.c',
  'review.c',
  'stretch.c',
)
