#include "vault/crypto.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <pthread.h>

/* Setting an HMAC key costs as much as using it. Two slots hold the index key and the root key. */
enum {
    HMAC_SLOTS = 2
};

struct contexts {
    EVP_MD *sha256;
    EVP_MD_CTX *hash;
    EVP_CIPHER_CTX *cipher;
    struct {
        EVP_MAC_CTX *context;
        uint8_t key[KEY_SIZE];
        bool keyed;
    } hmacs[HMAC_SLOTS];
    size_t last_hmac;
};

static pthread_key_t contexts_key;
static const unsigned char nonce[12];

static void free_contexts(void *pointer)
{
    struct contexts *contexts = pointer;
    EVP_MD_CTX_free(contexts->hash);
    EVP_MD_free(contexts->sha256);
    EVP_CIPHER_CTX_free(contexts->cipher);
    for (size_t i = 0; i < HMAC_SLOTS; i++)
        EVP_MAC_CTX_free(contexts->hmacs[i].context);
    free(contexts);
}

static void create_key(void)
{
    memory_require(!pthread_key_create(&contexts_key, free_contexts));
}

static struct contexts *thread_contexts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    struct contexts *contexts = pthread_getspecific(contexts_key);
    if (contexts)
        return contexts;

    contexts = memory_zeroed(1, sizeof *contexts);
    contexts->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    contexts->hash = EVP_MD_CTX_new();
    contexts->cipher = EVP_CIPHER_CTX_new();
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    memory_require(contexts->sha256 && contexts->hash && contexts->cipher && hmac &&
                   EVP_CipherInit_ex(contexts->cipher, EVP_aes_256_gcm(), NULL, NULL, NULL, 1));
    const OSSL_PARAM params[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)"SHA256", 6),
                                 OSSL_PARAM_END};
    for (size_t i = 0; i < HMAC_SLOTS; i++) {
        EVP_MAC_CTX *context = EVP_MAC_CTX_new(hmac);
        memory_require(context && EVP_MAC_CTX_set_params(context, params));
        contexts->hmacs[i].context = context;
    }
    EVP_MAC_free(hmac);
    pthread_setspecific(contexts_key, contexts);
    return contexts;
}

struct digest crypto_sha256(struct bytes message)
{
    struct contexts *contexts = thread_contexts();
    struct digest digest;
    memory_require(EVP_DigestInit_ex(contexts->hash, contexts->sha256, NULL) &&
                   EVP_DigestUpdate(contexts->hash, message.data, message.size) &&
                   EVP_DigestFinal_ex(contexts->hash, digest.bytes, NULL));
    return digest;
}

struct digest crypto_hmac(const uint8_t key[KEY_SIZE], struct bytes message)
{
    struct contexts *contexts = thread_contexts();
    size_t slot = contexts->last_hmac;
    if (CRYPTO_memcmp(contexts->hmacs[slot].key, key, KEY_SIZE))
        slot = contexts->last_hmac = (slot + 1) % HMAC_SLOTS;
    bool keyed =
        contexts->hmacs[slot].keyed && !CRYPTO_memcmp(contexts->hmacs[slot].key, key, KEY_SIZE);
    memcpy(contexts->hmacs[slot].key, key, KEY_SIZE);
    contexts->hmacs[slot].keyed = true;

    EVP_MAC_CTX *context = contexts->hmacs[slot].context;
    struct digest digest;
    size_t size;
    memory_require(EVP_MAC_init(context, keyed ? NULL : key, keyed ? 0 : KEY_SIZE, NULL) &&
                   EVP_MAC_update(context, (const unsigned char *)message.data, message.size) &&
                   EVP_MAC_final(context, digest.bytes, &size, sizeof digest.bytes));
    return digest;
}

static EVP_CIPHER_CTX *run_cipher(int encrypt, const struct digest *key, struct bytes associated,
                                  struct bytes in, struct buffer *out)
{
    EVP_CIPHER_CTX *cipher = thread_contexts()->cipher;
    unsigned char *target = (unsigned char *)buffer_extend(out, in.size);
    int size;
    memory_require(
        EVP_CipherInit_ex(cipher, NULL, NULL, key->bytes, nonce, encrypt) &&
        EVP_CipherUpdate(cipher, NULL, &size, (const unsigned char *)associated.data,
                         (int)associated.size) &&
        EVP_CipherUpdate(cipher, target, &size, (const unsigned char *)in.data, (int)in.size));
    return cipher;
}

void crypto_seal(const struct digest *key, struct bytes associated, struct bytes plain,
                 struct buffer *out)
{
    EVP_CIPHER_CTX *cipher = run_cipher(1, key, associated, plain, out);
    unsigned char *tag = (unsigned char *)buffer_extend(out, TAG_SIZE);
    int size;
    memory_require(EVP_CipherFinal_ex(cipher, tag, &size) &&
                   EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));
}

bool crypto_open(const struct digest *key, struct bytes associated, struct bytes sealed,
                 struct buffer *out)
{
    if (sealed.size < TAG_SIZE)
        return false;
    size_t start = out->size;
    struct bytes ciphertext = {sealed.data, sealed.size - TAG_SIZE};
    EVP_CIPHER_CTX *cipher = run_cipher(0, key, associated, ciphertext, out);
    unsigned char tag[TAG_SIZE];
    memcpy(tag, sealed.data + ciphertext.size, TAG_SIZE);
    int size;
    if (EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag) &&
        EVP_CipherFinal_ex(cipher, tag, &size))
        return true;
    buffer_truncate(out, start);
    return false;
}
