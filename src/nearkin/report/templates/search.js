// What a search means. A row has its `reason`, the `columns` that can be named and the `cells` in
// which words are sought. Each column and cell is a list of the ways to write it.
const folded = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replace(/\s+/g, " ").trim();
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
const COMPARISONS = {
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
};

// £47,500 and 47500 are one number. 007 and +44 are a code and a telephone, and 1,5 is not 15.
const numberIn = (text) => {
  const bare = text.replace(/\p{Sc} ?| ?[\p{Sc}%×]$/gu, "");
  const isNumber = /^-?(0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+)?(\.\d+)?$/.test(bare) && /\d/.test(bare);
  return isNumber ? Number(bare.replaceAll(",", "")) : NaN;
};

// A telephone number's digits, without the 0 or 00 that is dialled before them.
const dialled = (text) =>
  /^\+?[\d ()-]{7,}$|^\+?\d+(\.\d+){2,}$/.test(text) && !/^\d{4}-\d\d-\d\d/.test(text)
    ? text.replace("(0)", "").replace(/\D/g, "").replace(/^0+/, "")
    : "";

const equalTo = (value) => {
  const [number, digits] = [numberIn(value), dialled(value)];
  const isAbroad = (text) => /^(\+|00)/.test(text);
  const isSameTelephone = (form) => {
    const own = dialled(form);
    if (own.length < 7 || digits.length < 7) return false;
    if (isAbroad(form) === isAbroad(value)) return own === digits;
    return isAbroad(form) ? own.endsWith(digits) : digits.endsWith(own);
  };
  // Only the first form is sure to be written with a decimal point.
  return (cell) =>
    numberIn(cell[0]) === number || cell.some((form) => form === value || isSameTelephone(form));
};

const conditionOf = (sign, value) => {
  if (sign === "=" || sign === "!=") {
    const equal = equalTo(value);
    return (cell) => (value === "blank" && !cell[0] ? true : equal(cell)) === (sign === "=");
  }
  const read = /^\d{4}-\d\d/.test(value)
    ? (text) => (/^\d{4}-\d\d/.test(text) ? text.slice(0, value.length) : NaN)
    : numberIn;
  return (cell) => COMPARISONS[sign](read(cell[0]), read(value));
};

// "male" must not find "female", nor 5 find 52,000. Scripts without spaces have no word starts.
const holding = (word) => {
  const equal = equalTo(word);
  const isNumber = !Number.isNaN(numberIn(word));
  const start = /^[\p{Lo}\P{L}]/u.test(word) ? "" : "(?<!\\p{L})";
  const alone = `(?<![\\d.,-])${escaped(word)}(?![.,]?\\d)`;
  const pattern = new RegExp(isNumber && word.length < 4 ? alone : start + escaped(word), "u");
  const isAmount = (cell) => isNumber && !Number.isNaN(numberIn(cell[0]));
  const has = (cell) => equal(cell) || (!isAmount(cell) && cell.some((form) => pattern.test(form)));
  return (row) => row.cells.some(has);
};

const wordsOf = (text) => {
  const whole = dialled(text).length >= 7 ? equalTo(text) : () => false;
  const words = text.split(" ").filter(Boolean).map(holding);
  if (/^(\+|\(?0)/.test(text) && dialled(text)) {
    const digits = dialled(text); // perhaps only the first few
    return (row) => row.cells.some((cell) => whole(cell) || dialled(cell[0]).startsWith(digits));
  }
  return (row) => row.cells.some(whole) || words.every((word) => word(row));
};

// Gives a function from what was typed to a test of rows, and a hint if a column is unknown.
const searcher = (headers) => {
  const key = (name) => folded(name).replace(/[ _]/g, "");
  const keys = headers.map(key);
  // The longest name of a column with which the text ends, and the text before that.
  const columnBefore = (text) => {
    for (const { index } of text.matchAll(/(?<![^ ,;])[^ ]/g)) {
      const column = keys.indexOf(key(text.slice(index)));
      if (column >= 0) return { column, before: text.slice(0, index) };
    }
  };
  const trimmed = (text) => text.replace(/(^| )and $|[,;] ?$/, "").trim().replace(/^"(.*)"$/, "$1");

  return (typed) => {
    const query = folded(typed);
    const [, way, cause] = query.match(/^(raised|lowered) by (.+)/) ?? [];
    if (way) {
      const phrase = escaped(cause).replace(/ ?= ?/, " = ");
      const said = new RegExp(`${way} by ([^;\\n]*(, | and ))?${phrase}(?![.,]?\\d)`);
      return { matches: (row) => said.test(row.reason) };
    }
    const [texts, conditions] = [[], []];
    let start = 0;
    for (const { 0: sign, index } of query.matchAll(/[<>!]?=|[<>]/g)) {
      const found = columnBefore(query.slice(start, index));
      // A sign that follows no column's name is part of a value, as in ">50K".
      if (!found || (conditions.length && !trimmed(found.before))) continue;
      texts.push(trimmed(found.before));
      conditions.push({ column: found.column, sign });
      start = index + sign.length;
    }
    const [words, ...values] = [...texts, trimmed(query.slice(start))];
    const tests = conditions.map(({ column, sign }, place) => {
      const holds = conditionOf(sign, values[place]);
      return (row) => holds(row.columns[column]);
    });
    tests.push(wordsOf(words));
    // After a mistyped name, "A != 1 and Bx = 2" would hold for every row.
    const stray = values.map((value) => value.match(/(?: and |[,;] )([^<>!=]+) [<>!=]/)).find(Boolean);
    if (stray && conditions.some(({ sign }) => sign === "!=")) tests.push(() => false);
    const unknown = stray ?? words.match(/^([^<>!=]*[^<>!= ]) ?[<>!=]/);
    const hint = unknown && `No column is called “${unknown[1]}”.`;
    return { matches: (row) => tests.every((test) => test(row)), hint };
  };
};
