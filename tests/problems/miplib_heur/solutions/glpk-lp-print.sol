Problem:    shop
Rows:       2
Columns:    4
Non-zeros:  7
Status:     OPTIMAL
Objective:  loss = -22.45 (MINimum)

   No.   Row name   St   Activity     Lower bound   Upper bound    Marginal
------ ------------ -- ------------- ------------- ------------- -------------
     1 wood         NU            11                          11          -1.1 
     2 hours        NU            13                          13          -0.7 

   No. Column name  St   Activity     Lower bound   Upper bound    Marginal
------ ------------ -- ------------- ------------- ------------- -------------
     1 a            B           1.55             0            10 
     2 idle         NL             0             0            10           2.1 
     3 a_rather_long_column_name
                    B            1.8             0            10 
     4 c            NU           2.5             0           2.5          -0.5 

Karush-Kuhn-Tucker optimality conditions:

KKT.PE: max.abs.err = 0.00e+00 on row 0
        max.rel.err = 0.00e+00 on row 0
        High quality

KKT.PB: max.abs.err = 0.00e+00 on row 0
        max.rel.err = 0.00e+00 on row 0
        High quality

KKT.DE: max.abs.err = 0.00e+00 on column 0
        max.rel.err = 0.00e+00 on column 0
        High quality

KKT.DB: max.abs.err = 0.00e+00 on row 0
        max.rel.err = 0.00e+00 on row 0
        High quality

End of output
