flood_tapline = executable('flood_tapline', 'flood_tapline.c', dependencies: tapline)
executable('flood_none', 'flood_none.c', dependencies: threads)
executable('flood_floor', 'flood_floor.c', dependencies: threads)
