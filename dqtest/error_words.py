"""The words that compiled code and ordinary programs put in errors. None of them identifies anyone."""

_WORDS = """
a about above accept accepted after all allow allowed already ambiguous an and another any anything are
argument arguments array arrays as at attribute axis bad batch be because been before below between bins
both bounds broadcast but by call callable can can't cannot cast casting categorical categories category
character class closed code coerced column columns compare concatenate connect connection contain contains
conversion convert converted could count data dataset date dates defined did different dimension dimensions
divide division do does doesn't domain dtype dtypes duplicate during each either element elements empty
encoded encountered end equal error expect expected expecting failed feature feature_names features field
fields file finite first fit fitted for format found frame from function given got greater has have if in
incompatible index indexer indices inf infinite infinity input inputs instance instances instead integer
integers into invalid is it item items iterable its key keys label labels large length less level levels
limit line literal loop many mapping match math max maximum memory method min minimum mismatch missing model
more multiply must name named names nan negative new no non-finite non-int non-numeric none not null number
numbers numeric object objects of on one only operand operands or order other out outside over overflow
parse parsing position positive present provided range read real refused request required requires reset
response result row rows rule safe safely same sample samples saw scalar schema seen sequence server service
set setting shape shapes should size small some string strings such support supported than that the there
this time timed timeout to together tokenizing too training transform truth type types ufunc unable
unavailable unexpected unhashable unknown unseen unsupported up used valid value values was were when which
while with within without wrong zero bool bytes dict float int list str tuple float16 float32 float64 int8
int16 int32 int64 uint8 datetime64 mean median most_frequent isnan isfinite None NoneType NA NAType NaN NaNs
NaT True False DataFrame Series Categorical Timestamp X y < > <= >= + - * /
"""
ERROR_WORDS = frozenset([*_WORDS.split(), ""])
# What people and spreadsheets write in a cell that has no value.
PLACEHOLDERS = frozenset(["n", "na", "nd", "nil", "unk", "tbd", "pending", "blank", "div", "ref", "num", "0"])
