// A tour of OpenSSL's assembly, which moves the stack pointer in ways that no compiler does.
#include <openssl/bn.h>
#include <openssl/evp.h>

#include "stepped.h"

static unsigned char input[1100] = { 1, 2, 3 };
static unsigned char output[sizeof input + EVP_MAX_BLOCK_LENGTH];

static void digest(const char *name)
{
    TOGGLE_STEPPING();
    EVP_MD *method = EVP_MD_fetch(NULL, name, NULL);
    TOGGLE_STEPPING();
    if (!EVP_Digest(input, 600, output, NULL, method, NULL))
        _exit(1);
}

static void encrypt_with(const char *name)
{
    TOGGLE_STEPPING();
    EVP_CIPHER *method = EVP_CIPHER_fetch(NULL, name, NULL);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    TOGGLE_STEPPING();
    int size;
    if (!EVP_EncryptInit(context, method, input, input) ||
        !EVP_EncryptUpdate(context, output, &size, input, sizeof input) ||
        !EVP_EncryptFinal(context, output, &size))
        _exit(1);
}

static void exponentiate(int bytes)
{
    BIGNUM *modulus = BN_new();
    BN_set_bit(modulus, 8 * bytes - 1);
    BN_add_word(modulus, 12345);
    BIGNUM *exponent = BN_bin2bn(input, 1, NULL);
    BN_add_word(exponent, 100);
    BIGNUM *result = BN_new();
    if (!BN_mod_exp_mont_consttime(result, BN_bin2bn(input, bytes - 1, NULL), exponent, modulus,
                                   BN_CTX_new(), NULL))
        _exit(1);
}

int main(void)
{
    accept_interruptions();
    const char *digests[] = { "MD5", "SHA1", "SHA256", "SHA512", "SHA3-256" };
    for (size_t i = 0; i < sizeof digests / sizeof *digests; i++)
        digest(digests[i]);
    const char *ciphers[] = { "AES-128-GCM", "AES-256-CBC",       "AES-128-CTR",
                              "AES-128-XTS", "ChaCha20-Poly1305", "CAMELLIA-128-CBC" };
    for (size_t i = 0; i < sizeof ciphers / sizeof *ciphers; i++)
        encrypt_with(ciphers[i]);
    exponentiate(32);
    exponentiate(64);
    _exit(0); // OpenSSL's clean-up would take most of the steps
}
