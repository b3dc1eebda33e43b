inference = executable('inference', 'inference.c', dependencies: [tapline, libm])
executable('stalling_server', 'stalling_server.c', dependencies: [tapline, libm, threads])
