* A small model with a range, a constant and a big M.
NAME          SAMPLE
OBJSENSE
    MAX
ROWS
 N  profit
 L  space
 G  link
 E  band
COLUMNS
    M1        'MARKER'                 'INTORG'
    trucks    profit               3   space                2
    trucks    band                 1
    open      profit              -4   link           1000000
    M2        'MARKER'                 'INTEND'
    load      profit               2   space              0.5
    load      link                -1   band                 1
RHS
    RHS       profit             -10   space              9.5
    RHS       band                 2
RANGES
    RNG       band                 8
BOUNDS
 UP BND       trucks               5
 UP BND       load                 7
ENDATA
