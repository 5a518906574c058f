/* Strings. Programs repeat most of theirs, so one that was seen before is shared, and
 * costs no more than finding its end.
 *
 * Prose and source code repeat few, and looking for them is wasted. So a long string
 * that is found earns credit and one that is new spends it. With none left, only a
 * sample of the strings is looked for. */
#include "reader.h"

#define PROBES 6
#define SHORTEST_COUNTED 16
#define CREDIT_FOR_A_FIND 16
#define ONE_SAMPLE_IN 32
#define BYTES_FOR_A_CREDIT 256
#define LONGEST_HASHED 8192

static inline uint64_t mix(uint64_t hash, uint64_t word) {
    return ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9E3779B97F4A7C15);
}

INLINED uint32_t hash_text(const char *text, Py_ssize_t size) {
    uint64_t a = size, b = 0;
    const char *end = text + size;
    if (size >= 8) {
        for (; end - text > 16; text += 16) {
            a = mix(a, word_load(text));
            b = mix(b, word_load(text + 8));
        }
        a = mix(a, end - text > 8 ? word_load(text) : 0);
        b = mix(b, word_load(end - 8));
    } else {
        for (; text < end; text++)
            b = b << 8 | (unsigned char)*text;
    }
    return mix(a, b ^ b >> 32) >> 32;
}

/* Of a very long string, the ends will do. */
NOT_INLINED uint32_t hash_ends(const char *text, Py_ssize_t size) {
    return hash_text(text, 256) + hash_text(text + size - 256, 256) + size;
}

static void remember(Reader *r, StringPlace *place, uint16_t tag, KnownString known) {
    size_t index = r->string_count & r->string_mask;
    if (r->string_count++ > r->string_mask)
        Py_DECREF(r->strings[index].string);
    r->strings[index] = known;
    *place = (StringPlace){tag, index};
}

INLINED PyObject *shared_string(Reader *r, const char *text, Py_ssize_t size) {
    uint32_t hash =
        size <= LONGEST_HASHED ? hash_text(text, size) : hash_ends(text, size);
    uint16_t tag = hash >> 16 | 1;
    StringPlace *place = NULL;
    for (uint32_t probe = 0; probe < PROBES; probe++) {
        place = &r->places[(hash + probe) & r->string_mask];
        if (!place->tag)
            break;
        KnownString *known = &r->strings[place->index];
        if (place->tag == tag && known->size == size &&
            !memcmp(known->text, text, size)) {
            known->text = text; /* the nearer copy is likelier to be in the cache */
            return Py_NewRef(known->string);
        }
    }
    PyObject *string = unescape(r, text, size);
    if (string)
        remember(r, place, tag, (KnownString){text, size, Py_NewRef(string)});
    return string;
}

INLINED PyObject *read_shared(Reader *r) {
    const char *text = r->at + 1;
    return skip_string(r) ? shared_string(r, text, r->at - 1 - text) : NULL;
}

NOT_INLINED PyObject *read_unshared(Reader *r) {
    PyObject *string = read_simple_string(r);
    if (string || PyErr_Occurred())
        return string;
    const char *text = r->at + 1;
    return skip_string(r) ? unescape(r, text, r->at - 1 - text) : NULL;
}

PyObject *read_name(Reader *r) {
    return read_shared(r);
}

PyObject *read_string(Reader *r) {
    if (!r->sharing_credit && ++r->unshared_count % ONE_SAMPLE_IN)
        return read_unshared(r);
    const char *start = r->at;
    size_t known = r->string_count;
    PyObject *string = read_shared(r);
    Py_ssize_t size = r->at - start;
    if (size >= SHORTEST_COUNTED) {
        Py_ssize_t weight = 1 + size / BYTES_FOR_A_CREDIT;
        Py_ssize_t credit =
            r->sharing_credit +
            (r->string_count == known ? CREDIT_FOR_A_FIND : -1) * weight;
        r->sharing_credit = Py_MAX(0, Py_MIN(credit, MOST_SHARING_CREDIT));
    }
    return string;
}
