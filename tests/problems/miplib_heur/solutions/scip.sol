solution status: optimal solution found
objective value:                                  -21
a                                                   2 	(obj:-5)
a_rather_long_column_name                           2 	(obj:-4)
c                                   0.999999999999998 	(obj:-3)
