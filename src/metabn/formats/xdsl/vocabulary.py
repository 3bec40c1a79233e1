"""GeNIe's functions, beside those of an `Equation`."""

# These have the same name and the same arguments on both sides.
SHARED = [
    *["Abs", "Acos", "Asin", "Atan", "Cos", "Cosh", "Exp", "If", "Log10", "Log2", "Max", "Min"],
    *["Pi", "Round", "Sign", "Sin", "Sinh", "Sqrt", "Tan", "Tanh"],
    *["Bernoulli", "Beta", "Binomial", "Exponential", "Gamma", "Lognormal", "Normal", "Poisson"],
    *["Triangular", "Uniform"],
]

# By the name in lower case and the number of arguments.
FROM_GENIE = {
    ("ln", 1): "log({0})",
    ("log", 2): "(log({0}) / log({1}))",
    ("pow10", 1): "pow(10, {0})",
    ("sqrtpi", 1): "sqrt(pi() * ({0}))",
    ("weibull", 2): "Weibull({1}, {0})",
    ("truncnormal", 3): "TruncNormal({0}, {1}, {2}, 1e300)",
    ("truncnormal", 4): "TruncNormal({0}, {1}, {2}, {3})",
}
JOINED = {"and": " and ", "or": " or ", "sum": " + "}

TO_GENIE = {
    **{op: f"({{0}}{op}{{1}})" for op in ("*", "/", "<", "<=", ">", ">=")},
    "==": "({0}={1})",
    "!=": "({0}<>{1})",
    "pow": "({0}^{1})",
    "neg": "(-{0})",
    "log": "Ln({0})",
    "logistic": "(1/(1+Exp(-{0})))",
    "weibull": "Weibull({1},{0})",
    "pareto": "({1}*Exp(Exponential({0})))",
    "truncnormal": "TruncNormal({0},{1},{2},{3})",
}
