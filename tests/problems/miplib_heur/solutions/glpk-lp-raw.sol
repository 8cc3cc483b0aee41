c Problem:    shop
c Rows:       2
c Columns:    4
c Non-zeros:  7
c Status:     OPTIMAL
c Objective:  loss = -22.45 (MINimum)
c
s bas 2 4 f f -22.45
i 1 u 11 -1.1
i 2 u 13 -0.7
j 1 b 1.55 0
j 2 l 0 2.1
j 3 b 1.8 0
j 4 u 2.5 -0.5
e o f
