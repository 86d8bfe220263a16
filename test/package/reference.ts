import ts from "typescript";

const INTRODUCTION = `# Reference

Generated from the source by \`npm run surface\`. In a binding, \`Text\`, \`Port\`, \`Flag\` and \`Value\` stand for a
string, a number, a boolean and any of the three, or for an engine's output or token of one. The commands are in
[cli.md](cli.md).`;

/** Longer types are those inferred from schemas, of which a table gives only the fields' names. */
const LONGEST_INFERRED = 150;

const code = (text: string) => `\`${text}\``;
const block = (text: string) => `\`\`\`ts\n${text}\n\`\`\``;
const oneLine = (text: string) => text.replace(/\s+/g, " ").trim();
const table = (rows: string[][]) =>
  [rows[0], rows[0].map(() => "---"), ...rows.slice(1)]
    .map((cells) => `| ${cells.map((cell) => oneLine(cell).replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");

/** A type as it reads in a table. */
const brief = (text: string) =>
  oneLine(text.replace(/\/\*\*.*?\*\//gs, ""))
    .replace(/\breadonly |\bpulumi\.| \| undefined\b/g, "")
    .replace(/Readonly<((?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*)>/g, "$1")
    .replace(/\b(?:Named|ById)</g, "Record<string, ")
    .replace(/(^|[<(] ?)\| /g, "$1")
    .replaceAll("; }", " }");

/** The page for these modules. Also the props, with the files that declare them, that have no description. */
export function reference(program: ts.Program, modules: { title: string; types: string }[]) {
  const checker = program.getTypeChecker();
  const undescribed = new Set<string>();
  const shown = new Map<ts.Type, string>();
  const docOf = (symbol?: ts.Symbol) => ts.displayPartsToString(symbol?.getDocumentationComment(checker));
  const isOurs = (symbol: ts.Symbol) =>
    !symbol.declarations?.some((node) => node.getSourceFile().fileName.includes("/node_modules/"));

  function typeText(symbol: ts.Symbol) {
    const type = checker.getTypeOfSymbol(symbol);
    const written = (symbol.declarations?.[0] as ts.PropertySignature | undefined)?.type;
    const isPlain = (node: ts.Node) =>
      !ts.isTypeQueryNode(node) &&
      !(ts.isTypeReferenceNode(node) && checker.getTypeAtLocation(node).isTypeParameter()) &&
      !node.forEachChild((child) => !isPlain(child));
    const isInferred =
      !written || symbol.flags & ts.SymbolFlags.Method || /\b(OfKind|Written|z)\b/.test(written.getText());
    if (!isInferred && isPlain(written)) return brief(written.getText());
    const inferred = brief(checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation));
    if (inferred.length <= LONGEST_INFERRED) return inferred;
    const inner = checker.getNonNullableType(type);
    if (inner.isUnion() && inner.types.every((one) => one.isLiteral())) return inferred;
    const fields = (of: ts.Type) =>
      `{ ${of
        .getProperties()
        .map(({ name }) => name)
        .sort()
        .join(", ")} }`;
    return checker.isArrayType(inner) ? `${fields(inner.getNumberIndexType()!)}[]` : fields(inner);
  }

  function rows(type: ts.Type, prefix = ""): string[][] {
    const variants = type.isUnion() ? type.types : [type];
    const props = new Map(variants.flatMap((one) => one.getProperties()).map((prop) => [prop.name, prop]));
    const alternatives = [...props.keys()].filter((name) => !type.getProperty(name));
    return [...props.values()].flatMap((prop) => {
      const node = prop.declarations?.[0] as ts.PropertySignature | undefined;
      const fallback = ts.displayPartsToString(prop.getJsDocTags().find(({ name }) => name === "default")?.text);
      const required = alternatives.includes(prop.name) ? `one of ${alternatives.map(code).join(", ")}` : "required";
      if (!docOf(prop) && node) undescribed.add(`${node.getSourceFile().fileName}: ${prefix}${prop.name}`);
      const members = node?.type && ts.isTypeLiteralNode(node.type) ? node.type.members : [];
      const isNested = members.some((member) => ts.getJSDocCommentsAndTags(member).length > 0);
      const row = [
        code(prefix + prop.name),
        code(isNested ? "object" : typeText(prop)),
        prop.flags & ts.SymbolFlags.Optional
          ? fallback.replace(/^(".*"|\[.*\]|true|false|\d+)$/, code)
          : `**${required}**`,
        docOf(prop),
      ];
      const inner = checker.getNonNullableType(checker.getTypeOfSymbol(prop));
      return [row, ...(isNested ? rows(inner, `${prefix}${prop.name}.`) : [])];
    });
  }

  const propsTable = (type: ts.Type) => table([["Prop", "Type", "Default", "Meaning"], ...rows(type)]);

  function classSection(symbol: ts.Symbol, title: string) {
    const [instance, statics] = [checker.getDeclaredTypeOfSymbol(symbol), checker.getTypeOfSymbol(symbol)];
    const signatures = statics.getConstructSignatures();
    const last = signatures[0].parameters.find(({ name }) => name === "props" || name === "args");
    const props = last && checker.getNonNullableType(checker.getTypeOfSymbol(last));
    const earlier = props && shown.get(props);
    if (props && !earlier) shown.set(props, `${code(symbol.name)} of ${title}`);
    const isPublic = (member: ts.Symbol) =>
      member.valueDeclaration && !(ts.getCombinedModifierFlags(member.valueDeclaration) & ts.ModifierFlags.Private);
    const members = [instance, statics].flatMap((owner) =>
      owner
        .getProperties()
        .filter((member) => isOurs(member) && isPublic(member) && !["props", "declaredId"].includes(member.name))
        .map((member) => [
          code(owner === statics ? `${symbol.name}.${member.name}` : member.name),
          code(typeText(member)),
          docOf(member),
        ]),
    );
    const parameters = (signature: ts.Signature) => brief(checker.signatureToString(signature)).replace(/: \w+$/, "");
    return [
      // The classes for CDKTF only bind an engine to the class that has the comment.
      docOf(symbol) || docOf(instance.getBaseTypes()?.[0]?.symbol),
      block(signatures.map((signature) => `new ${symbol.name}${parameters(signature)}`).join("\n")),
      props && (earlier ? `Its props are those of ${earlier}.` : propsTable(props)),
      members.length > 0 && table([["Member", "Type", "Meaning"], ...members]),
    ];
  }

  function functionSection(symbol: ts.Symbol) {
    const [signature] = checker.getTypeOfSymbol(symbol).getCallSignatures();
    return [docOf(symbol), block(symbol.name + brief(checker.signatureToString(signature)))];
  }

  function typeSection(symbol: ts.Symbol) {
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    if (shown.has(type)) return undefined;
    shown.set(type, code(symbol.name));
    const node = symbol.declarations![0];
    if (!ts.isTypeAliasDeclaration(node)) {
      // A compiled model has the props of its construct, with their defaults filled in.
      if (symbol.name.endsWith("Model"))
        return [
          docOf(symbol),
          `Fields: ${type
            .getProperties()
            .map(({ name }) => code(name))
            .sort()
            .join(", ")}.`,
        ];
      return [docOf(symbol), propsTable(type)];
    }
    if (type.flags & ts.TypeFlags.Object && type.getProperties().length > 0) return [docOf(symbol), propsTable(type)];
    const isList = type.isUnion() && type.types.every((one) => one.isLiteral());
    const text = isList
      ? type.types
          .map((one) => checker.typeToString(one))
          .sort()
          .join(" | ")
      : node.type.getText().replace(/\(typeof (\w+)\)\[number\]/g, (whole) => literals(node, whole));
    // On one line, so that Prettier breaks it only where it must.
    const tidy = text.includes("/**") ? text.replace(/\breadonly /g, "") : brief(text);
    return [docOf(symbol), block(`type ${symbol.name} = ${tidy};`)];
  }

  /** The values of the type that is written as `text` somewhere in `node`. */
  function literals(node: ts.Node, text: string): string {
    if (node.getText() === text) return checker.typeToString(checker.getTypeAtLocation(node));
    return node.forEachChild((child) => literals(child, text)) ?? "";
  }

  const section = (heading: string, parts?: unknown[]) => (parts ? [heading, ...parts.filter(Boolean)] : []);
  const body = modules.flatMap(({ title, types }) => {
    const exported = checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(types)!)!)
      .map((symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol))
      .sort((one, other) => one.name.localeCompare(other.name, "en"));
    const having = (flags: ts.SymbolFlags) => exported.filter((symbol) => symbol.flags & flags);
    const values = [
      ...having(ts.SymbolFlags.Class).flatMap((one) => section(`### ${one.name}`, classSection(one, title))),
      ...having(ts.SymbolFlags.Function).flatMap((one) => section(`### ${one.name}`, functionSection(one))),
    ];
    const named = having(ts.SymbolFlags.Interface | ts.SymbolFlags.TypeAlias).flatMap((one) =>
      section(`#### ${one.name}`, typeSection(one)),
    );
    return [`## ${title}`, ...values, ...(named.length > 0 ? ["### Types", ...named] : [])];
  });
  return { page: [INTRODUCTION, contents(body as string[]), ...body].join("\n\n"), undescribed: [...undescribed] };
}

/** A line for each module. The anchors are GitHub's, which numbers a repeated heading. */
function contents(body: string[]) {
  const counts = new Map<string, number>();
  const lines: string[][] = [];
  for (const [, level, text] of body.map((part) => /^(#+) (.*)$/.exec(part) ?? [])) {
    if (level === undefined) continue;
    const slug = text
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
    const count = counts.get(slug) ?? 0;
    counts.set(slug, count + 1);
    if (level === "##") lines.push([`- ${text}:`]);
    if (level === "###") lines.at(-1)!.push(`[${text}](#${slug}${count > 0 ? `-${count}` : ""})`);
  }
  return lines.map(([title, ...links]) => `${title} ${links.join(", ")}`).join("\n");
}
