package testcarve.worker;

import static org.objectweb.asm.Opcodes.ICONST_1;
import static org.objectweb.asm.Opcodes.IRETURN;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import testcarve.bytecode.Code;
import testcarve.bytecode.Symbol;

/** Takes the body out of a method. */
final class Emptying {
    private Emptying() {}

    /** False if it does nothing as it is. A constructor keeps its call of the other. */
    static boolean empty(Symbol symbol) {
        InsnList code = symbol.method.instructions;
        Type result = Type.getReturnType(symbol.method.desc);
        AbstractInsnNode delegation = symbol.isConstructor() ? Code.delegation(symbol.method) : null;
        List<Integer> rest = new ArrayList<>();
        for (AbstractInsnNode node = delegation == null ? code.getFirst() : delegation.getNext();
                node != null;
                node = node.getNext()) {
            if (node.getOpcode() >= 0 && !Code.isReturn(node)) rest.add(node.getOpcode());
        }
        if (rest.isEmpty()) return false;
        boolean givesNothing = rest.equals(
                Collections.singletonList(Code.nothing(result).getFirst().getOpcode()));
        if (givesNothing && result.getSort() > Type.INT) return false;
        InsnList ending = Code.of(givesNothing ? Code.of(ICONST_1) : Code.nothing(result), result.getOpcode(IRETURN));
        if (delegation == null) {
            code.insert(ending);
        } else {
            code.insert(delegation, ending);
        }
        return true;
    }
}
