// An upload stands among the inputs as one line of text, so that it is stored, shown and found changed as any value is.

export interface UploadedFile {
  readonly name: string;
  readonly size: number;
  /** In hex. The stack's folder has the file under this name. */
  readonly sha256: string;
  readonly contentType: string;
}

export function uploadText({ name, size, sha256, contentType }: UploadedFile): string {
  return `${name} (${size} bytes, SHA-256 ${sha256}, ${contentType})`;
}

export function uploadIn(text: string): UploadedFile | undefined {
  const [, name, size, sha256 = "", contentType = ""] =
    /^(.*) \((\d+) bytes, SHA-256 ([\da-f]{64}), (.*)\)$/s.exec(text) ?? [];
  return name === undefined ? undefined : { name, size: Number(size), sha256, contentType };
}
