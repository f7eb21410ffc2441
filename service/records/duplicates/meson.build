core_sources += files(
  'dismiss.c',
  'dismissals.c',
  'grouping.c',
  'methods.c',
  'namesakes.c',
  'review.c',
  'stretch.c',
)
