// The ECMAScript side of a chart's data model. ecmascript.py is its only caller.
// A call that runs a chart's code gives JSON, or "!" and the cause if the code threw.
// A "?" before either says that there is something to drain.
(function (systemJson, seed, epoch, checking) {
  "use strict";
  const global = globalThis;
  const evaluate = eval; // by another name, it runs code in the global scope
  // A chart may use these names for its own variables.
  const { Array, Date, Error, InternalError, JSON, Map, Math, Number, Object } = global;
  const { Proxy, Reflect, RegExp, Set, String, SyntaxError, TypeError } = global;
  const quote = JSON.stringify;
  const isObject = (value) => Object(value) === value;
  const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
  const sourceOf = Function.prototype.call.bind(Function.prototype.toString);
  const hide = (name, descriptor) =>
    Object.defineProperty(global, name, { enumerable: false, configurable: false, ...descriptor });

  const kept = { random: seed | 0, constants: {} }; // saved and restored with the variables
  const loops = [];
  let [active, clock, event, shownEvent, probed] = [[], 0, undefined, undefined, false];
  let inspecting = false; // whether it is we who read the data, and not the chart
  let [probes, doubts, printed] = [new Set(), new Set(), []];

  // What a chart's code sees

  function fixed(name, get) {
    hide(name, { get, set() { throw new TypeError(`${name} cannot be assigned`); } });
  }
  const system = JSON.parse(systemJson, (_, value) => Object.freeze(value ?? undefined));
  for (const name of ["_name", "_sessionid", "_ioprocessors"]) fixed(name, () => system[name]);
  fixed("_event", () => shownEvent);
  hide("In", { value: (id) => active.includes(id), writable: true, configurable: true });
  const print = (...values) => void printed.push(values.map(logged).join(" "));
  const console = { log: print, info: print, warn: print, error: print, debug: print };
  hide("console", { value: console, writable: true, configurable: true });
  hide("Intl", { get() { throw new InternalError("the engine has no Intl"); } });

  Math.random = () => { // a Weyl sequence through the finaliser of MurmurHash3
    doubts.add("calls Math.random");
    let bits = (kept.random = (kept.random + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
  function elapsed() {
    doubts.add("reads the time");
    return clock;
  }
  Date.now = () => Math.floor(epoch + elapsed());
  Date.prototype.constructor = global.Date = new Proxy(Date, {
    apply: () => String(new Date(Date.now())),
    construct: (_, given, kind) => Reflect.construct(Date, given.length ? given : [Date.now()], kind),
  });
  hide("performance", { value: { now: elapsed }, writable: true, configurable: true });
  const proxies = new WeakSet();
  global.Proxy = new Proxy(Proxy, {
    construct(_, given) {
      const made = new Proxy(...given);
      proxies.add(made);
      return made;
    },
  });

  // XML values: a small, read-only part of the DOM.
  class XmlNode {
    constructor([name, attributes, children], source) {
      this.nodeName = this.tagName = name;
      this.attributes = attributes;
      this.childNodes = children.map((each) =>
        isObject(each) ? new XmlNode(each) : { nodeName: "#text", nodeValue: each, textContent: each });
      this.source = source;
    }
    get children() { return this.childNodes.filter((each) => each instanceof XmlNode); }
    get documentElement() { return this.children[0]; }
    get firstChild() { return this.childNodes[0] ?? null; }
    get textContent() { return this.childNodes.map((each) => each.textContent).join(""); }
    hasAttribute(name) { return Object.hasOwn(this.attributes, name); }
    getAttribute(name) { return this.hasAttribute(name) ? this.attributes[name] : null; }
    getElementsByTagName(name) {
      const below = (node) => node.children.flatMap((each) => [each, ...below(each)]);
      const found = below(this).filter((each) => name === "*" || each.tagName === name);
      return Object.defineProperty(found, "item", { value: (index) => found[index] ?? null });
    }
    toString() { return this.source ?? this.textContent; }
    tree() {
      const children = this.childNodes.map((each) => each.nodeValue ?? each.tree());
      return [this.nodeName, this.attributes, children];
    }
  }
  hide("$xml", { value: (tree, source) => new XmlNode(tree, source) });

  // Values as text

  function literal(value, open = []) {
    if (typeof value === "string") return quote(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "function") return `(${sourceOf(value)})`;
    if (!isObject(value)) return Object.is(value, -0) ? "-0" : String(value);
    if (open.includes(value)) throw new TypeError("a value that holds itself cannot be sent");
    const inner = (each) => literal(each, [...open, value]);
    if (value instanceof XmlNode) return `$xml(${quote(value.tree())}, ${inner(value.source)})`;
    if (Array.isArray(value)) return `[${Array.from(value, inner)}]`;
    if (value instanceof Date) return `new Date(${+value})`;
    if (value instanceof RegExp) return String(value);
    if (value instanceof Map || value instanceof Set || ArrayBuffer.isView(value))
      return `new ${kindOf(value)}(${inner([...value])})`;
    return `{${Object.keys(value).map((key) => `${quote(key)}:${inner(value[key])}`)}}`;
  }

  // JSON as Python reads it, which has NaN and Infinity.
  function plain(value, open = []) {
    if (typeof value === "number" || typeof value === "bigint") return String(value);
    if (!isObject(value) || value instanceof Date) return quote(value) ?? "null";
    if (open.includes(value)) return quote("[circular]");
    if (value instanceof XmlNode || value instanceof RegExp) return quote(String(value));
    const inner = (each) => plain(each, [...open, value]);
    if (Array.isArray(value) || value instanceof Map || value instanceof Set)
      return `[${Array.from(value, inner)}]`;
    const keys = Object.keys(value).filter((key) => typeof value[key] !== "function");
    return `{${keys.map((key) => `${quote(key)}:${inner(value[key])}`)}}`;
  }
  const logged = (value) => (["Object", "Array"].includes(kindOf(value)) ? plain(value) : String(value));

  // Probes of an event from outside. syntax.py routes each use of `_event` that the checker
  // understands through $read and $against. Every other use meets the proxy.

  const OPEN_FIELDS = ["name", "data", "origin", "origintype", "sendid"]; // the sender chooses these
  const probe = (path, operator, operand = null) => probes.add(quote([path, operator, quote(operand)]));
  const note = (...given) => probed && probe(...given);
  function watched(value, path) {
    if (!isObject(value)) return value;
    const parts = new Map();
    const touch = (key) => {
      const field = typeof key === "string" && !(key in []) && !/^(\d*|toJSON)$/.test(key);
      const watch = path.length ? field && !inspecting : OPEN_FIELDS.includes(key);
      if (watch) probe([...path, key], "any"); // even if the chart has kept it for later
      return watch;
    };
    return new Proxy(path.length ? value : { ...value }, {
      get(target, key) {
        if (!touch(key) || !Object.hasOwn(target, key) || !isObject(target[key])) return target[key];
        if (!parts.has(target[key])) parts.set(target[key], watched(target[key], [...path, key]));
        return parts.get(target[key]);
      },
      has: (target, key) => (path.length && touch(key), key in target),
      getOwnPropertyDescriptor: (target, key) => (touch(key), Reflect.getOwnPropertyDescriptor(target, key)),
      set: (target, key, given) => path.length > 0 && Reflect.set(target, key, given),
    });
  }
  hide("$read", { value: (path, operator) => (note(path, operator), event) });
  hide("$against", {
    value(path, operator, operand) {
      const finite = typeof operand === "number" && Number.isFinite(operand);
      if (operand === undefined) note(path, "typeof"), note(path, "==", null);
      else if (finite || operand === null || ["string", "boolean"].includes(typeof operand))
        note(path, operator, operand);
      else note(path, "any");
      return operand;
    },
  });

  // Saving and restoring the heap. Objects are restored in place, so they keep their identity.

  const builtIn = new Map();
  const roots = Reflect.ownKeys(global).map((key) => Reflect.getOwnPropertyDescriptor(global, key).value);
  function enlist(value) {
    if (!isObject(value) || builtIn.has(value)) return;
    builtIn.set(value, builtIn.size);
    if (value === global) return;
    for (const key of Reflect.ownKeys(value)) enlist(Reflect.getOwnPropertyDescriptor(value, key).value);
  }
  function enlistAll() { // a plain run seldom needs them
    if (!builtIn.size) [...roots, XmlNode.prototype].forEach(enlist);
  }
  if (checking) enlistAll();
  const TRANSPARENT = ["Object", "Array", "Arguments", "Function", "Error", "RegExp", "Date", "Map", "Set"];
  const ours = new Map(); // the accessors of constants
  const functions = new Set();
  let [freshFunctions, hidden, walked] = [[], false, undefined];

  function walk() {
    enlistAll();
    const numbers = new Map();
    const records = [];
    function describe(value) {
      if (typeof value === "number" && value) return value;
      if (!isObject(value)) return literal(value);
      if (builtIn.has(value)) return `@${builtIn.get(value)}`;
      if (ours.has(value)) return `@${ours.get(value)}`;
      if (numbers.has(value)) return `#${numbers.get(value)}`;
      numbers.set(value, numbers.size);
      const kind = proxies.has(value) ? "Proxy" : kindOf(value);
      if (!TRANSPARENT.includes(kind)) {
        doubts.add(`keeps a value of the type ${kind}`);
        hidden = true;
        return kind;
      }
      let head = kind;
      if (kind === "Function" && !functions.has((head = sourceOf(value)))) {
        functions.add(head);
        freshFunctions.push(head);
      }
      if (kind === "RegExp") head = String(value);
      const inside = kind === "Date" ? [+value] : kind === "Map" || kind === "Set" ? [...value] : [];
      head += `(${inside.flat(kind === "Map" ? 1 : 0).map(describe)})`;
      head += describe(Reflect.getPrototypeOf(value)) + +Reflect.isExtensible(value);
      return head + record(value, Reflect.ownKeys(value), kind, inside);
    }
    function record(value, keys, kind, inside) {
      const descriptors = keys.map((key) => Reflect.getOwnPropertyDescriptor(value, key));
      records.push([value, keys, descriptors, kind, inside, Reflect.isExtensible(value)]);
      const parts = descriptors.map((each, at) => {
        const held = "value" in each ? describe(each.value) : describe(each.get) + describe(each.set);
        const flags = each.writable + 2 * each.enumerable + 4 * each.configurable;
        return `${quote(String(keys[at]))}${flags}:${held}`;
      });
      return `{${parts}}`;
    }
    const key = kept.random + record(global, Object.keys(global)) + describe(kept.constants);
    return { key, records, random: kept.random };
  }

  function restore({ records, random }) {
    kept.random = random;
    for (const [value, keys, descriptors, kind, inside, extensible] of records) {
      const present = value === global ? Object.keys(value) : Reflect.ownKeys(value);
      let whole = extensible === Reflect.isExtensible(value);
      if (present.length !== keys.length || present.some((key, at) => key !== keys[at]))
        for (const key of present) Reflect.deleteProperty(value, key);
      keys.forEach((key, at) => (whole = Reflect.defineProperty(value, key, descriptors[at]) && whole));
      if (!whole) doubts.add("freezes an object");
      if (kind === "Date") value.setTime(inside[0]);
      if (kind === "Map" || kind === "Set") value.clear();
      if (kind === "Map") inside.forEach(([key, each]) => value.set(key, each));
      if (kind === "Set") inside.forEach((each) => value.add(each));
    }
  }

  // The built-in objects' properties that are not functions.
  function builtInData() {
    return [...builtIn.keys()].map((value) =>
      Reflect.ownKeys(value).flatMap((key) => {
        const { value: held, enumerable, get } = Reflect.getOwnPropertyDescriptor(value, key);
        if (get || typeof held === "function" || (value === global && enumerable)) return [];
        return String(key) + (isObject(held) ? builtIn.get(held) : String(held));
      })).join();
  }
  
  // Running a chart's code

  const compiled = new Map();
  function compile(source, otherwise) {
    if (!compiled.has(source)) {
      try {
        compiled.set(source, evaluate(source));
      } catch (error) {
        if (!(error instanceof SyntaxError) || !otherwise) throw error;
        compiled.set(source, otherwise);
      }
    }
    return compiled.get(source);
  }
  // Editors allow statements where the recommendation has an expression.
  const valueOf = (text) => compile(`(() => (${text}\n))`, () => evaluate(text))();
  const setter = (location) => compile(`($value => { "use strict"; (${location}\n) = $value; })`);
  const guarded = (work) => (one, other) => {
    let answer;
    try {
      answer = quote(work(one, other)) ?? "null";
    } catch (error) {
      if (error instanceof InternalError || error === null) throw error; // null: no memory for one
      answer = `!${quote(error instanceof Error ? String(error) : logged(error))}`;
    }
    return probes.size || doubts.size || printed.length ? `?${answer}` : answer;
  };
  const constant = (name) => ({
    get: () => kept.constants[name],
    set() { throw new TypeError(`${name} is a constant`); },
  });
  const accessors = new Map();
  hide("$constants", {
    value(names) {
      for (const name of names) {
        kept.constants[name] = global[name];
        if (!accessors.has(name)) accessors.set(name, constant(name));
        Object.values(accessors.get(name)).forEach((each) => ours.set(each, name));
        Object.defineProperty(global, name, accessors.get(name));
      }
    },
  });
  const inspect = (work) => (given) => {
    inspecting = true;
    try {
      return work(given);
    } finally {
      inspecting = false;
    }
  };

  const pristine = checking && builtInData();

  const calls = {
    setActive: (json) => void (active = JSON.parse(json)),
    setClock: (milliseconds) => void (clock = milliseconds),
    setEvent: guarded((json, data) => {
      const fields = JSON.parse(json, (_, value) => value ?? undefined);
      probed = checking && Boolean(fields?.outside);
      shownEvent = event = undefined;
      if (!fields) return;
      const { name, type, sendid, origin, origintype, invokeid, outside } = fields;
      event = { name, type, sendid, origin, origintype, invokeid, data: undefined };
      if (data) event.data = outside ? JSON.parse(data) : evaluate(`(${data})`);
      shownEvent = probed ? watched(event, []) : event;
      Object.freeze(event);
    }),
    declare: guarded((name) => {
      if (!/^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(name)) throw new SyntaxError("it is no name");
      compile(`(() => { var ${name}; })`);
      if (Object.getOwnPropertyDescriptor(global, name)?.enumerable) return;
      const variable = { value: undefined, writable: true, enumerable: true, configurable: true };
      Object.defineProperty(global, name, variable);
    }),
    holds: guarded((text) => Boolean(valueOf(text))),
    literal: guarded((text) => literal(valueOf(text))),
    text: guarded((text) => String(valueOf(text)).toWellFormed()),
    logged: guarded((text) => logged(valueOf(text)).toWellFormed()),
    assign: guarded((location, text) => void setter(location)(valueOf(text))),
    execute: guarded((script, constantsJson) => {
      for (const name of JSON.parse(constantsJson)) delete global[name];
      evaluate(`void 0; ${script}`); // in strict mode, its variables would stay its own
    }),
    beginLoop: guarded((text) => {
      const items = valueOf(text);
      if (!Array.isArray(items)) throw new TypeError("it is not an array");
      loops.push([...items]);
      return items.length;
    }),
    takeItem: guarded((location, index) => void setter(location)(loops.at(-1)[index])),
    endLoop: () => void loops.pop(),
    variables: guarded(inspect(() => plain(global))),
    key: guarded(inspect(() => [(walked = walk()).key, hidden, freshFunctions.splice(0)])),
    save: () => walked,
    restore: inspect(restore),
    changedBuiltIns: () => builtInData() !== pristine,
    drain() {
      const news = `[[${[...probes]}],${quote([...doubts])},${quote(printed.splice(0))}]`;
      probes.clear();
      doubts.clear();
      return news;
    },
  };
  return (name) => calls[name];
})
