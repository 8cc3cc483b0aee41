4 2 : Number of columns and rows for primal or dual solution or basis
T Primal solution
F Dual solution
F Basis
Columns
2 
-0 
2 
0.999999999999994 
Rows
11 
12 
