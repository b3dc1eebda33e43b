# The files of each kind are joined in this order, so the scripts share one scope.
page_files = {
  'html': files('page.html'),
  'css': files('page.css', 'controls.css', 'charts.css'),
  'js': files(
    'dom.js',
    'format.js',
    'tooltip.js',
    'table.js',
    'plot.js',
    'overview.js',
    'steps.js',
    'gpu.js',
    'ops.js',
    'flame.js',
    'roofline.js',
    'counters.js',
    'timeline_layout.js',
    'timeline_canvas.js',
    'timeline.js',
    'main.js',
  ),
}

html_sources = files('budget.c', 'charts.c', 'data.c')
foreach kind, inputs : page_files
  html_sources += custom_target(
    input: inputs,
    output: 'embedded-@0@.h'.format(kind),
    command: ['sh', '-c', 'od -An -v -tu1 "$@" | sed -E "s/[0-9]+/&,/g"', 'embed', '@INPUT@'],
    capture: true,
  )
endforeach
