"""The integer programs in Pyomo, and running outside solvers on them."""
