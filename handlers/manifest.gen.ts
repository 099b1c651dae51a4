// Generated from manifest/ by `toolsheet codegen`. Edit the YAML, not this file.
// biome-ignore-all lint: generated
/* eslint-disable */
import type { generated as _ } from "toolsheet";

export type Tool<Name extends keyof Tools> = _.Tool<Tools[Name], Context>;
export type Resource<Name extends keyof Resources> = _.Resource<Resources[Name], Context>;
export type Prompt<Name extends keyof Prompts> = _.Prompt<Prompts[Name], Context>;
export type Completion = _.Completion<Context>;
export type ResourceList = _.ResourceList<Context>;
export type Step<Entry extends keyof Steps, Name extends keyof Steps[Entry]> = _.Step<Steps[Entry][Name], Context>;
export type Middleware = _.Middleware<Context, Tools, Resources, Prompts>;
export type Context = _.HandlerContext<_.Context<State, Env>, Sources, Tools, _Arguments>;
export type HandlerContext = Context;
export type SetupContext = _.SetupContext<Env>;
export type State = _.StateOf<typeof import("./setup.js").default>;

export type Env = {
  /** The currency that prices are quoted in */
  CURRENCY: string
};

export type Sources = {
};

export interface Tools {
  /** Add two numbers. */
  "add": {
    input: {
      a: number
      b: number
    }
  }
  /** Subtract b from a. */
  "subtract": {
    input: {
      a: number
      b: number
    }
  }
  /** Find products whose name contains a phrase. */
  "search_products": {
    input: {
      /**
       * Part of the name. Leave it out to match every product.
       */
      query: string
      category?: Category
      limit: number
    }
    output: {
      products: Product[]
      currency: string
    }
  }
}

export interface Resources {
  /** Every product in the catalogue. */
  "products": {
    input: { [key: string]: never }
  }
  /** One product. */
  "product": {
    input: {
      id: string
    }
  }
  /** The JSON Schema of a product. */
  "product-schema": {
    input: { [key: string]: never }
  }
}

export interface Prompts {
  /** Write a shop description of a product. */
  "product-description": {
    input: {
      /**
       * The product's id
       */
      id: string
      tone: "plain" | "playful" | "technical"
    }
  }
}

/** Each step that is a handler, with what it gets. */
export interface Steps {
}

/** What a caller sends to each tool whose input has defaults. */
interface _Arguments {
  "search_products": {
    /**
     * Part of the name. Leave it out to match every product.
     */
    query?: string
    category?: Category
    limit?: number
  }
}

export type Product = {
  id: string
  name: string
  category: Category
  price: number
};

export type Category = "kitchen" | "office" | "outdoor";

// An error below means that a handler does not match its YAML.
export type _Checks = {
  "tool add": [_.Implements<Tool<"add">, typeof import("./math.js").add>, _.None<_.UndeclaredInputs<Tool<"add">, typeof import("./math.js").add>>]
  "tool subtract": [_.Implements<Tool<"subtract">, typeof import("./math.js").subtract>, _.None<_.UndeclaredInputs<Tool<"subtract">, typeof import("./math.js").subtract>>]
  "tool search_products": [_.Implements<Tool<"search_products">, typeof import("./products.js").search>, _.None<_.UndeclaredInputs<Tool<"search_products">, typeof import("./products.js").search>>]
  "resource products": [_.Implements<Resource<"products">, typeof import("./products.js").all>, _.None<_.UndeclaredInputs<Resource<"products">, typeof import("./products.js").all>>]
  "resource product": [_.Implements<Resource<"product">, typeof import("./products.js").one>, _.None<_.UndeclaredInputs<Resource<"product">, typeof import("./products.js").one>>]
  "complete id of resource product": [_.Implements<Completion, typeof import("./products.js").completeId>, _.None<_.UndeclaredInputs<Completion, typeof import("./products.js").completeId>>]
  "prompt product-description": [_.Implements<Prompt<"product-description">, typeof import("./products.js").describe>, _.None<_.UndeclaredInputs<Prompt<"product-description">, typeof import("./products.js").describe>>]
  "complete id of prompt product-description": [_.Implements<Completion, typeof import("./products.js").completeId>, _.None<_.UndeclaredInputs<Completion, typeof import("./products.js").completeId>>]
};
