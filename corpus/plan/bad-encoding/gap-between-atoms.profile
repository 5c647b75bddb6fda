profseal-profile 1
plan 91052f8ba36b18d23ca50cef9c4e46bbaa0cc47ae2291cb7d4075879e7bf1fab
function f
policy 1.4 1.4
code 64 0c846c331be334e0e9f86f55f6220657dab4872dcce7ea462a5f0a6d4293c05f
arg i64 5
result -5
effects none
steps 5
totals 3 0 0 0 0 0 0 0 64 64
block 0 1 f:s f52fbf2b2fa20000 ret 1 1 1 1
atom 1 27 Prologue enter:0 start:0 1 27
atom 27 38 Epilogue enter:0 finish:0 1 11
atom 38 47 Prologue enter:0 enter:0 1 9
atom 47 58 OrdinaryInstruction inst:0:0 inst:0:0 1 11
atom 58 64 Epilogue ret:0 ret:0 1 6
class Prologue 36 36
class Epilogue 17 17
class OrdinaryInstruction 11 11
seal a544352fdb9f1bb01af5452b1a1076c869d246040e7f53502181705baeb0fc73
