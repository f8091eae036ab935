// A pasted document as the body of a request.

const FORMATS = {
  YAML: { file: "document.yaml", type: "application/yaml" },
  JSON: { file: "document.json", type: "application/json" },
  Terraform: { file: "main.tf", type: "application/hcl" },
};

/** @typedef {keyof typeof FORMATS} Format */

export const FORMAT_NAMES = Object.keys(FORMATS);

/** @type {(text: string) => Format} */
export function guessFormat(text) {
  if (/^\s*\{/.test(text)) return "JSON";
  const block = /^[ \t]*(resource|data|variable|locals|output|provider|module|terraform)([ \t]+["\w-]+)*[ \t]*\{/m;
  // YAML may quote such a block, in a script for instance.
  return block.test(text) && !/^resources:/m.test(text) ? "Terraform" : "YAML";
}

/** @type {(text: string, format: Format, variables: string) => Blob | FormData} */
export function requestBody(text, format, variables) {
  const { file, type } = FORMATS[format];
  const document = new Blob([text], { type });
  if (!variables.trim()) return document;
  const form = new FormData();
  form.append("file", document, file);
  form.append("variables", variables);
  return form;
}

/** @type {(file: string | undefined) => boolean} Whether a fault in this file is in the pasted document. */
export const isDocument = (file) => file === undefined || Object.values(FORMATS).some((format) => format.file === file);

const GROUP = { type: "azure:core:ResourceGroup", properties: { location: "West Europe" } };

/** @type {Record<Format, string>} */
export const EXAMPLES = {
  YAML: `resources:
  group:
    type: azure:core:ResourceGroup
    properties:
      location: West Europe`,
  JSON: JSON.stringify({ resources: { group: GROUP } }, null, 2),
  Terraform: `resource "azurerm_resource_group" "main" {
  name     = "shop"
  location = "West Europe"
}`,
};
