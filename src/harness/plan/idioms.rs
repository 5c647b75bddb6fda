//! Runs of instructions that an optimiser looks for, and near misses of them, which chance alone seldom makes.
//!
//! `a|b` is a choice. `INT`, `FLOAT` and `BOOL` are any value, `HOT` is a variable that many blocks test and use, and
//! `ARRAY` is one array throughout, with the type `ELEMENT`. The last definition is the result.

use super::statements::Statements;
use crate::plan::Type;

const CONDITIONS: &[&str] = &[
    "x:i64 = len ARRAY; c:bool = lt|lt|le|ult|ule|ge|gt|uge|eq HOT|n, x",
    "x:i64 = len ARRAY; y:i64 = add HOT|n, 1|2|-1; c:bool = gt|ge|ugt|uge|le x, y",
    "x:i64 = len ARRAY; c:bool = gt|ge|ne|eq|lt x, 0|1|3|4",
    "x:i64 = len ARRAY; a:bool = ge|gt HOT, 0|-1; b:bool = lt|le HOT, x; c:bool = and|and|or a, b",
    "x:i64 = len ARRAY; a:bool = lt|le HOT, 0|-1; b:bool = ge|gt HOT, x; c:bool = or|or|and a, b",
    "c:bool = gt|ge|lt|le|ne|eq|ult|ugt HOT|n, 0|0|1|-1|4|0x7fffffffffffffff",
    "x:i64 = rem|urem HOT, 2|2|4|3|-2; c:bool = eq|ne x, 0|0|1",
    "x:i64 = and HOT, 1|1|3|2|INT; c:bool = eq|ne|lt|ugt x, 0|0|1",
    "a:bool = flt|fle|feq|fne FLOAT, FLOAT; b:bool = lt|eq|ult INT, INT; c:bool = and|or a, b",
    "a:bool = flt|fge|feq|fne FLOAT, FLOAT; c:bool = not a",
    "a:bool = lt|eq|ule INT, INT; x:i64 = zext a; c:bool = eq|ne x, 0|1|2",
];

const HARMLESS: &[&str] = &[
    "x:i64 = div|rem|udiv|urem HOT|n, 2|2|4|3|7|10|-2|-3",
    "x:i64 = shr|and INT, 1|33|255|0xffffffff; x:i64 = div|rem|udiv|urem x, 2|5|7|8|1000",
    "x:i64 = mul INT, 2|3|5|6|7|9|17|24|-1|-8|11",
    "x:i64 = shl INT, 1|1|2|3|4; x:i64 = add x|INT, x|INT|5",
    "x:i64 = add|mul|and|or|xor INT, 3|-1|0x7fffffff; x:i64 = add|sub|mul|and|or|xor x, 1|6|0x7fffffff",
    "x:i64 = copy INT; x:i64 = sub|xor|and|or|shl|rotr|mul x, x",
    "x:i64 = copy INT; c:bool = eq|ne|lt|le|gt|ge|ult|ule|ugt|uge x, x",
    "x:i64 = copy INT|0; y:i64 = add x, 1|1|2; c:bool = not BOOL; x:i64 = select c|BOOL, x|y, y|x",
    "x:i64 = add HOT, 1|3; c:bool = lt|ge x, 4; y:i64 = sub x, 4; x:i64 = select c, x, y|0",
    "f:f64 = copy FLOAT; g:f64 = copy FLOAT; c:bool = flt|fgt|fle|fge|feq|fne f, g; f:f64 = select c, f|g, g|f",
    "f:f64 = fmul|fdiv FLOAT, 2.0|0.5|-4.0|3.0|8.98846567431158e307|2.2250738585072014e-308|5e-324",
    "c:bool = feq|fne|flt FLOAT, FLOAT; x:i64 = select c, INT, INT; y:i64 = zext c; x:i64 = add x, y",
    "y:i64 = and INT, 7; y:i64 = add y, 1; x:i64 = div|rem|udiv|urem INT, y",
    "x:i64 = and HOT, 3; e:ELEMENT = get ARRAY, x; set ARRAY, x|0|1, ELEMENT; g:ELEMENT = get ARRAY, x; e:ELEMENT = select BOOL, e, g",
    "x:i64 = and HOT, 3; y:i64 = get INTEGERS, x; y:i64 = add|sub|and|or|xor|mul y, INT; set INTEGERS, x|x|1, y",
    "x:i64 = get INTEGERS, 0|1; set ARRAY, 0|1, ELEMENT; x:i64 = add|sub|mul x|INT, x|INT",
    "x:i64 = get INTEGERS, 0|1; c:bool = lt|eq|ugt x|INT, x|INT; set INTEGERS, 0|1, INT; y:i64 = select c, INT, INT",
];

const RISKY: &[&str] = &[
    "e:ELEMENT = get ARRAY, HOT|n",
    "x:i64 = add|sub HOT|n, 1|1|2|0x7fffffffffffffff; e:ELEMENT = get ARRAY, x",
    "x:i64 = add HOT|n, 1|-1; set ARRAY, x, ELEMENT; e:ELEMENT = get ARRAY, x|HOT|n",
    "x:i64 = len ARRAY; x:i64 = sub|shr|sar x, 1|n; e:ELEMENT = get ARRAY, x",
    "x:i64 = len ARRAY; x:i64 = rem|urem HOT|INT, x; e:ELEMENT = get ARRAY, x",
    "x:i64 = and INT, 1|3; y:i64 = and INT, 2|3; x:i64 = add|sub|mul|or|xor|shl x, y|1; e:ELEMENT = get ARRAY, x",
    "x:i64 = select BOOL, 1|3|-1, 0|4|n; e:ELEMENT = get ARRAY, x",
    "x:i64 = div|rem|udiv|urem INT, HOT|n",
    "x:i64 = shl INT, 63; y:i64 = or INT, -1|-2; x:i64 = div|div|rem x, y",
    "x:i64 = shl INT, 63; f:f64 = itof x; f:f64 = fmul f, 1.0|1.0|-1.0; x:i64 = ftoi f",
];

impl Statements<'_, '_> {
    /// A value to branch on.
    pub fn condition(&mut self) -> String {
        let idiom = self.dice.percent(50).then(|| self.expand(CONDITIONS)).flatten();
        idiom.map_or_else(|| self.compare(), |(name, _)| name.into())
    }

    /// Its result goes into the state of the block, so that a wrong one shows.
    pub fn idiom(&mut self) {
        let idioms = if self.dice.percent(self.risk / 2) { RISKY } else { HARMLESS };
        let Some((result, ty)) = self.expand(idioms) else { return };
        let state = self.state(ty).next_back();
        if let Some(state) = state {
            let mixed = if ty == Type::F64 { "copy".into() } else { format!("xor {state},") };
            self.define(&state, ty, &format!("{mixed} {result}"));
        }
    }

    fn state(&self, ty: Type) -> impl DoubleEndedIterator<Item = String> {
        self.scope
            .iter()
            .filter(move |(name, its)| name.starts_with('v') && *its == ty)
            .map(|it| it.0.clone())
    }

    /// Writes one of `idioms`, unless it needs an array that is not there.
    fn expand(&mut self, idioms: &[&'static str]) -> Option<(&'static str, Type)> {
        let (idiom, hot) = (self.dice.pick(idioms), self.state(Type::I64).min().unwrap_or("n".into()));
        let needed = |word, array: Option<(String, Type)>| {
            if idiom.contains(word) { array } else { Some((String::new(), Type::I64)) }
        };
        let (array, ty) = needed("ARRAY", self.array())?;
        let (integers, _) = needed("INTEGERS", self.array().filter(|array| array.1 != Type::F64Array))?;
        let (element, mut result) = (ty.element().unwrap_or(ty), None);
        for statement in idiom.split("; ") {
            let (defined, words) = statement.split_once(" = ").unwrap_or(("", statement));
            let choose = |choices: &str| match self.dice.pick(&Vec::from_iter(choices.split('|'))) {
                "INT" => self.value(Type::I64),
                "FLOAT" => self.value(Type::F64),
                "BOOL" => self.value(Type::Bool),
                "ELEMENT" => self.value(element),
                "HOT" => hot.clone(),
                "ARRAY" => array.clone(),
                "INTEGERS" => integers.clone(),
                word => word.into(),
            };
            let words: Vec<String> =
                words.split([' ', ',']).filter(|it| !it.is_empty()).map(choose).collect();
            let computation = format!("{} {}", words[0], words[1..].join(", "));
            let Some((name, ty)) = defined.split_once(':') else {
                self.text += &format!("    {computation}\n");
                continue;
            };
            let ty = Type::ALL.into_iter().find(|it| it.to_string() == ty).unwrap_or(element);
            self.define(name, ty, &computation);
            result = Some((name, ty));
        }
        result
    }
}
