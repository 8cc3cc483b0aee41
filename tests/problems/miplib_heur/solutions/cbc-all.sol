Optimal - objective value -21.00000000
      0 wood                                   11                      -3
      1 hours                                  12                       0
      0 a                                       2                       1
      1 idle                                    0                       4
      2 a_rather_long_column_name               2                       5
      3 c                                       1                       0
