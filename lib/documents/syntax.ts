import { Composer, type CST, type Document, Lexer, type LineCounter, Parser } from "yaml";
import { DEEPEST, TOO_DEEP } from "./aliases";

/** Words, marks, runs of spaces and line ends. The parser keeps an object for each, so this bounds its memory. */
export const MOST_TOKENS = 4_000_000;

export type StopAt = (offset: number, problem: string, fix: string) => never;

/** The documents of a YAML or JSON text. The limits hold while it is parsed, before it can fill the stack or the heap. */
export function parseDocuments(text: string, isJson: boolean, lines: LineCounter, stop: StopAt): Document.Parsed[] {
  const parser = new Parser(lines.addNewLine);

  function* tokens(): Iterable<CST.Token> {
    let count = 0;
    lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(text)) {
      for (const token of parser.next(lexeme)) {
        yield token;
        if (token.type === "error") return;
      }
      // The stack also holds the document and a scalar.
      if (parser.stack.length > DEEPEST + 2) stop(parser.offset, TOO_DEEP.problem, TOO_DEEP.fix);
      if (++count > MOST_TOKENS) stop(parser.offset, `is past the limit of ${MOST_TOKENS} tokens`, "split it");
    }
    yield* parser.end();
  }

  const composer = new Composer({
    schema: isJson ? "json" : "core",
    merge: false,
    resolveKnownTags: false,
    // The library's own check takes quadratic time.
    uniqueKeys: false,
  });
  const documents = [...composer.compose(tokens(), true, text.length)];
  // A warning is an unknown tag such as !Ref, whose meaning would be lost.
  const [error] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  return error ? stop(error.pos[0], `cannot be read (${error.message})`, "correct the syntax") : documents;
}
