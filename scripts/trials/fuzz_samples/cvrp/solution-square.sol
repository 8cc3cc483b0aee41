Route #1: 2 3
Route #2: 1
Cost 180
