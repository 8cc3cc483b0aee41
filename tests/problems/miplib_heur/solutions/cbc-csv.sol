name,solution
a,2
idle,0
a_rather_long_column_name,2
c,1
