=obj= 10
x 2
y 1
