<?xml version = "1.0" encoding="UTF-8" standalone="yes"?>
<CPLEXSolution version="1.2">
 <header
   problemName="m.mps"
   solutionName="incumbent"
   solutionIndex="-1"
   objectiveValue="-21"
   solutionTypeValue="3"
   solutionTypeString="primal"
   solutionStatusValue="101"
   solutionStatusString="integer optimal solution"
   solutionMethodString="mip"
   primalFeasible="1"
   dualFeasible="1"
   MIPNodes="0"
   MIPIterations="4"
   writeLevel="1"/>
 <quality
   epInt="1.0000000000000001e-05"
   epRHS="9.9999999999999995e-07"
   maxIntInfeas="0"
   maxPrimalInfeas="0"
   maxX="2"
   maxSlack="1"/>
 <linearConstraints>
  <constraint name="wood" index="0" slack="0"/>
  <constraint name="hours" index="1" slack="1"/>
 </linearConstraints>
 <variables>
  <variable name="a" index="0" value="2"/>
  <variable name="idle" index="1" value="0"/>
  <variable name="a_rather_long_column_name" index="2" value="2"/>
  <variable name="c" index="3" value="1"/>
 </variables>
</CPLEXSolution>
