inference = executable('inference', 'inference.c', dependencies: [tapline, libm])
