openapi: 3.0.3
info: {title: "Parameters in every style, and the schemas of OpenAPI 3.0", version: "1"}
servers:
  - url: https://api.example.com/{version}
    variables: {version: {default: v1}}
security: [{key: []}]
paths:
  /shelves/{shelf}/books:
    parameters:
      - $ref: "#/components/parameters/Shelf"
      - {name: limit, in: query, schema: {type: string}}
    get:
      operationId: books/list
      responses: &done {"204": {description: Done}}
      parameters:
        - name: limit
          in: query
          required: true
          schema: {type: integer, minimum: 0, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: true}
        - {name: "Added<", in: query, schema: {type: string, format: date-time}}
        - {name: "Added>", in: query, schema: {type: string, format: date-time}}
        - {name: shelf, in: query, schema: {type: boolean}}
        - {name: near, in: query, allowReserved: true, schema: {type: string, format: uri}}
        - name: where
          in: query
          content: {application/json: {schema: {$ref: "#/components/schemas/Color"}}}
    post:
      operationId: books/add
      responses: *done
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}
    put:
      responses: *done
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [title]
              properties:
                title: {type: string}
                copies: {type: integer, minimum: 1}
                authors: {type: array, items: {type: string}}
                tags: {$ref: "#/components/schemas/Words"}
                color: {$ref: "#/components/schemas/Color"}
            encoding:
              tags: {style: form, explode: false}
              color: {style: deepObject, explode: true}
  /cover:
    put:
      operationId: setCover
      responses: *done
      requestBody:
        required: true
        content: {image/png: {schema: {type: string, format: binary}}}
    post:
      operationId: addCovers
      responses: *done
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [front]
              properties:
                front: {type: string, format: binary}
                others: {type: array, items: {type: string, format: binary}}
                caption: {type: string}
                width: {type: integer}
                color: {$ref: "#/components/schemas/Color"}
  /simple/{word}/{words}/{color}:
    get:
      operationId: simple
      responses: *done
      parameters:
        - {name: word, in: path, required: true, style: simple, explode: false, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: path, required: true, style: simple, explode: false, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: path, required: true, style: simple, explode: false, schema: {$ref: "#/components/schemas/Color"}}
  /simpleExploded/{word}/{words}/{color}:
    get:
      operationId: simpleExploded
      responses: *done
      parameters:
        - {name: word, in: path, required: true, style: simple, explode: true, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: path, required: true, style: simple, explode: true, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: path, required: true, style: simple, explode: true, schema: {$ref: "#/components/schemas/Color"}}
  /label/{word}/{words}/{color}:
    get:
      operationId: label
      responses: *done
      parameters:
        - {name: word, in: path, required: true, style: label, explode: false, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: path, required: true, style: label, explode: false, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: path, required: true, style: label, explode: false, schema: {$ref: "#/components/schemas/Color"}}
  /labelExploded/{word}/{words}/{color}:
    get:
      operationId: labelExploded
      responses: *done
      parameters:
        - {name: word, in: path, required: true, style: label, explode: true, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: path, required: true, style: label, explode: true, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: path, required: true, style: label, explode: true, schema: {$ref: "#/components/schemas/Color"}}
  /matrix/{word}/{words}/{color}:
    get:
      operationId: matrix
      responses: *done
      parameters:
        - {name: word, in: path, required: true, style: matrix, explode: false, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: path, required: true, style: matrix, explode: false, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: path, required: true, style: matrix, explode: false, schema: {$ref: "#/components/schemas/Color"}}
  /matrixExploded/{word}/{words}/{color}:
    get:
      operationId: matrixExploded
      responses: *done
      parameters:
        - {name: word, in: path, required: true, style: matrix, explode: true, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: path, required: true, style: matrix, explode: true, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: path, required: true, style: matrix, explode: true, schema: {$ref: "#/components/schemas/Color"}}
  /form:
    get:
      operationId: form
      responses: *done
      parameters:
        - {name: word, in: query, style: form, explode: false, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: query, style: form, explode: false, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: query, style: form, explode: false, schema: {$ref: "#/components/schemas/Color"}}
  /headers:
    get:
      operationId: headers
      responses: *done
      parameters:
        - {name: X-Word, in: header, explode: false, schema: {$ref: "#/components/schemas/Word"}}
        - {name: X-Words, in: header, explode: false, schema: {$ref: "#/components/schemas/Words"}}
        - {name: X-Color, in: header, explode: false, schema: {$ref: "#/components/schemas/Color"}}
  /cookies:
    get:
      operationId: cookies
      responses: *done
      parameters:
        - {name: word, in: cookie, explode: false, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: cookie, explode: false, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: cookie, explode: false, schema: {$ref: "#/components/schemas/Color"}}
  /formExploded:
    get:
      operationId: formExploded
      responses: *done
      parameters:
        - {name: word, in: query, style: form, explode: true, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: query, style: form, explode: true, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: query, style: form, explode: true, schema: {$ref: "#/components/schemas/Color"}}
  /headersExploded:
    get:
      operationId: headersExploded
      responses: *done
      parameters:
        - {name: X-Word, in: header, explode: true, schema: {$ref: "#/components/schemas/Word"}}
        - {name: X-Words, in: header, explode: true, schema: {$ref: "#/components/schemas/Words"}}
        - {name: X-Color, in: header, explode: true, schema: {$ref: "#/components/schemas/Color"}}
  /cookiesExploded:
    get:
      operationId: cookiesExploded
      responses: *done
      parameters:
        - {name: word, in: cookie, explode: true, schema: {$ref: "#/components/schemas/Word"}}
        - {name: words, in: cookie, explode: true, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: cookie, explode: true, schema: {$ref: "#/components/schemas/Color"}}
  /spaceDelimited:
    get:
      operationId: spaceDelimited
      responses: *done
      parameters:
        - {name: words, in: query, style: spaceDelimited, explode: false, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: query, style: spaceDelimited, explode: false, schema: {$ref: "#/components/schemas/Color"}}
  /pipeDelimited:
    get:
      operationId: pipeDelimited
      responses: *done
      parameters:
        - {name: words, in: query, style: pipeDelimited, explode: false, schema: {$ref: "#/components/schemas/Words"}}
        - {name: color, in: query, style: pipeDelimited, explode: false, schema: {$ref: "#/components/schemas/Color"}}
  /deepObject:
    get:
      operationId: deepObject
      responses: *done
      parameters:
        - {name: color, in: query, style: deepObject, explode: true, schema: {$ref: "#/components/schemas/Color"}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
  parameters:
    Shelf: {name: shelf, in: path, required: true, schema: {type: string}}
  schemas:
    Word: {type: string}
    Words: {type: array, items: {type: string, pattern: "^[a-z]{3}[/?#%]$"}}
    Color:
      type: object
      required: [R, G]
      additionalProperties: false
      properties:
        R: {type: integer, minimum: 0, maximum: 255}
        G: {type: integer, minimum: 0, maximum: 255}
    Stored:
      type: object
      required: [id]
      properties:
        id: {type: integer, readOnly: true}
    Book:
      allOf:
        - $ref: "#/components/schemas/Stored"
        - type: object
          required: [title, price, subtitle]
          properties:
            title: {type: string, minLength: 1, maxLength: 40}
            subtitle: {type: string, nullable: true}
            code: {type: string, pattern: "^(?!0)[0-9]{4}$"}
            price: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 0.5, exclusiveMaximum: true}
            contents: {$ref: "#/components/schemas/Chapter"}
    Chapter:
      type: object
      required: [heading]
      properties:
        heading: {type: string}
        chapters: {type: array, items: {$ref: "#/components/schemas/Chapter"}}
