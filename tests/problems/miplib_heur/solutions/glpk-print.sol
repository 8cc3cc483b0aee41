Problem:    shop
Rows:       2
Columns:    4 (3 integer, 0 binary)
Non-zeros:  7
Status:     INTEGER OPTIMAL
Objective:  loss = -21 (MINimum)

   No.   Row name        Activity     Lower bound   Upper bound
------ ------------    ------------- ------------- -------------
     1 wood                       11                          11 
     2 hours                      12                          13 

   No. Column name       Activity     Lower bound   Upper bound
------ ------------    ------------- ------------- -------------
     1 a            *              2             0            10 
     2 idle         *              0             0            10 
     3 a_rather_long_column_name
                    *              2             0            10 
     4 c                           1             0           2.5 

Integer feasibility conditions:

KKT.PE: max.abs.err = 0.00e+00 on row 0
        max.rel.err = 0.00e+00 on row 0
        High quality

KKT.PB: max.abs.err = 0.00e+00 on row 0
        max.rel.err = 0.00e+00 on row 0
        High quality

End of output
