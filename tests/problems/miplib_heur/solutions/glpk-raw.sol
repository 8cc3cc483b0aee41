c Problem:    shop
c Rows:       2
c Columns:    4
c Non-zeros:  7
c Status:     INTEGER OPTIMAL
c Objective:  loss = -21 (MINimum)
c
s mip 2 4 o -21
i 1 11
i 2 12
j 1 2
j 2 0
j 3 2
j 4 1
e o f
