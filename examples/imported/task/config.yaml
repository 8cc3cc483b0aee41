max_iterations: 50
prompt:
  system_message: |
    Pack 200 items, with sizes from 10 to 70, into as few bins of size 100 as you can.
evaluator:
  timeout: 10
