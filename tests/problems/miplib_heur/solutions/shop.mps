NAME          shop
ROWS
 N  loss
 L  wood
 L  hours
COLUMNS
    M1        'MARKER'                 'INTORG'
    a         loss      -5             wood      2
    a         hours     4
    idle      loss      1              wood      1
    a_rather_long_column_name loss -4 wood 3
    a_rather_long_column_name hours 1
    M2        'MARKER'                 'INTEND'
    c         loss      -3             wood      1
    c         hours     2
RHS
    R         wood      11             hours     13
BOUNDS
 UP B a 10
 UP B idle 10
 UP B a_rather_long_column_name 10
 UP B c 2.5
ENDATA
